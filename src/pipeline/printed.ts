// Takes the console sinks off the routes of records that their app has printed itself.
import { TopicExchange } from '../exchange/topic-exchange.js';
import type { Route } from '../spool/frame.js';
import { isConsolePlan, type Plan } from './plans.js';

export class Printed {
  readonly #consoles: ReadonlySet<string>;
  readonly #routes = new WeakMap<Route, Route>();
  readonly #exchanges = new WeakMap<readonly string[], TopicExchange<true>>();

  constructor(plans: readonly Plan[]) {
    this.#consoles = new Set(plans.filter(isConsolePlan).map(({ destination }) => destination));
  }

  /**
   * `bindings` are those of the app's consoles. Around a reload they may differ from this config's: a record that
   * the app did not print, and that only consoles take now, keeps its route.
   */
  rest(route: Route, key: string, bindings: readonly string[]): Route {
    const rest = this.withoutConsoles(route);
    return rest.length > 0 || this.#exchangeOf(bindings).route(key).length > 0 ? rest : route;
  }

  withoutConsoles(route: Route): Route {
    let rest = this.#routes.get(route);
    if (!rest) {
      rest = route.filter((destination) => !this.#consoles.has(destination));
      this.#routes.set(route, rest);
    }
    return rest;
  }

  #exchangeOf(bindings: readonly string[]): TopicExchange<true> {
    let exchange = this.#exchanges.get(bindings);
    if (!exchange) {
      exchange = new TopicExchange();
      for (const pattern of bindings) exchange.bind(pattern, true);
      this.#exchanges.set(bindings, exchange);
    }
    return exchange;
  }
}
