// Gives fields a value, in place where the record has them and else at its end.
import { containerOf, memberOf, newValue, type Value } from '../../json/tree.js';
import { Template } from '../../record/placeholders.js';
import { findAll, setField } from './fields.js';
import { fillerOf } from './fillers.js';
import type { Filler, StepContext, StepType } from './step.js';

/** Later steps may edit a value, so each use takes a new one. */
type Maker = () => Value<Filler>;

export const setStep: StepType<Readonly<Record<string, unknown>>> = {
  reveals: true,
  reshape(values, context) {
    const entries = Object.entries(values).map(([name, value]) => {
      const needs: string[] = [];
      const want = (field: string): number => {
        needs.push(field);
        return context.want(field);
      };
      return { name, needs, make: makerOf(value, { ...context, want }) };
    });
    return {
      writes: entries.map(({ name }) => name.split('.')),
      apply(record) {
        const filled = entries.filter(({ needs }) =>
          needs.every((field) => findAll(record, field).length > 0),
        );
        for (const { name, make } of filled) setField(record, name, make);
      },
    };
  },
};

function makerOf(value: unknown, context: StepContext): Maker {
  if (typeof value === 'object' && value !== null) {
    const isArray = Array.isArray(value);
    const members = Object.entries(value).map(([name, each]) => ({ name, make: makerOf(each, context) }));
    return () =>
      containerOf(
        members.map(({ name, make }) => memberOf(isArray ? undefined : name, make())),
        isArray,
      );
  }
  const template = typeof value === 'string' ? new Template(value) : undefined;
  const json = template?.names.length
    ? { blank: fillerOf(template, context) }
    : JSON.stringify(template?.pieces[0] ?? value);
  return () => newValue(json);
}
