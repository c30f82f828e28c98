import fc from 'fast-check';
import { SlotTable } from '../../src/supervisor/slots';

const NOW = 5;
const runId = fc.constantFrom(...'abcdefg'.split(''));
const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ take: runId, startAt: fc.nat(12), agent: fc.boolean() }) },
  fc.record({ start: runId }),
  fc.record({ free: runId }),
);
const someLimits = fc.record({ slots: fc.integer({ min: 1, max: 5 }), agentSlots: fc.nat(3) });
const fits = (slots, agent, limits) =>
  slots.length < limits.slots && (!agent || slots.filter((slot) => slot.agent).length < limits.agentSlots);

test('a run gets a slot exactly when runs that are due no later leave room, and evicts no more than it must', () => {
  const holds = (limits, steps) => {
    const table = new SlotTable();
    for (const [ticket, { take, start, free, startAt, agent }] of steps.entries()) {
      if (start) table.markStarted(start);
      if (free) table.free(free);
      if (!take || table.get(take)?.started) continue;
      const firm = (slots, after) => slots.filter((slot) => slot.started || slot.startAt <= after);
      expect(table.hasRoom(agent, limits, NOW)).toBe(fits(firm(table.list(), NOW), agent, limits));

      const others = table.list().filter((slot) => slot.runId !== take);
      const unmovable = firm(others, Math.max(NOW, startAt));
      const request = { runId: take, ticket, startAt, agent, scope: '' };
      const { granted, evicted } = table.take(request, limits, NOW);
      const stayed = others.filter((slot) => !evicted.includes(slot.runId));
      expect(granted).toBe(fits(unmovable, agent, limits));
      expect(evicted).toHaveLength(granted && !fits(others, agent, limits) ? 1 : 0);
      expect(table.list()).toEqual(granted ? [...stayed, { ...request, started: false }] : others);
      expect(stayed).toEqual(expect.arrayContaining(unmovable));
      expect(fits(stayed, agent, limits)).toBe(granted);
      expect(table.take(request, limits, NOW)).toEqual({ granted, evicted: [] });

      const victimsStart = others.find((slot) => !stayed.includes(slot))?.startAt ?? Infinity;
      const wouldDo = (slot) => fits(others.toSpliced(others.indexOf(slot), 1), agent, limits);
      expect(stayed.filter((slot) => !slot.started && slot.startAt > victimsStart && wouldDo(slot))).toEqual([]);
    }
  };
  fc.assert(fc.property(someLimits, fc.array(step, { maxLength: 40, size: 'max' }), holds), { seed: 7, numRuns: 200 });
});

test('a borrowed agent slot counts against the limit until it is returned', () => {
  const table = new SlotTable();
  const limits = { slots: 9, agentSlots: 1 };
  table.take({ runId: 'later', ticket: 1, startAt: NOW + 1, agent: true, scope: '' }, limits, NOW);
  expect(table.borrowAgent('a', 1, NOW)).toEqual({ granted: true, evicted: ['later'] });
  expect(table.borrowAgent('b', 1, NOW).granted).toBe(false);
  expect([table.hasRoom(true, limits, NOW), table.hasRoom(false, limits, NOW)]).toEqual([false, true]);
  table.returnAgent('a');
  expect(table.borrowAgent('b', 1, NOW).granted).toBe(true);
});
