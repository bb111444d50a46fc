import { expect, test } from 'vitest';
import { DescriptorBudget } from '../../../src/sources/budgets/descriptors.js';

function holderIn(budget: DescriptorBudget, idle: boolean) {
  const holder = {
    count: 0,
    closeIdle() {
      if (!idle) return false;
      holder.count--;
      budget.release(holder);
      return true;
    },
    ask(times: number) {
      for (let i = 0; i < times; i++) if (budget.tryAcquire(holder)) holder.count++;
      return holder.count;
    },
  };
  return holder;
}

test('holders that both want more end up with equal shares', () => {
  const budget = new DescriptorBudget(() => 170);
  const [first, second] = [holderIn(budget, true), holderIn(budget, true)];
  expect(first.ask(500)).toBe(152);
  expect([second.ask(500), first.count]).toEqual([80, 81]);
});

test('a holder that gives nothing back leaves a few for the others', () => {
  const budget = new DescriptorBudget(() => 900);
  expect(holderIn(budget, false).ask(1000)).toBe(800);
  const others = Array.from({ length: 3 }, () => holderIn(budget, false).ask(500));
  expect(others).toEqual([89, 10, 1]);
});

test('idle descriptors are closed when the capacity shrinks', () => {
  let capacity = 232;
  const budget = new DescriptorBudget(() => capacity);
  const holder = holderIn(budget, true);
  holder.ask(150);
  capacity = 100;
  budget.trim();
  expect(holder.count).toBe(100);
});
