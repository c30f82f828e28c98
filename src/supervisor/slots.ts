import type { Slot, SlotLimits, SlotRequest } from './protocol';

export interface Grant {
  granted: boolean;
  /** The runs whose waiting slots were taken for it. */
  evicted: string[];
}

/** Who has a place on this host. Pure: the time is passed in. */
export class SlotTable {
  private readonly slots = new Map<string, Slot>();
  private readonly agents = new Set<Slot>();
  /** Runs with no agent slot of their own that have an agent going. */
  private readonly borrowers = new Set<string>();

  get(runId: string): Slot | undefined {
    return this.slots.get(runId);
  }

  list(): Slot[] {
    return [...this.slots.values()];
  }

  take(request: SlotRequest, limits: SlotLimits, now: number): Grant {
    const own = this.slots.get(request.runId);
    if (own?.started || own?.ticket === request.ticket) {
      own.ticket = request.ticket;
      return { granted: true, evicted: [] };
    }
    this.free(request.runId);
    const victims = this.victims(request.agent, limits, Math.max(now, request.startAt));
    if (victims) {
      const slot = { ...request, started: false };
      this.slots.set(slot.runId, slot);
      if (slot.agent) this.agents.add(slot);
    }
    return this.evict(victims);
  }

  hasRoom(agent: boolean, limits: SlotLimits, now: number): boolean {
    return this.victims(agent, limits, now) !== undefined;
  }

  /** Lets a run start an agent now: under its own agent slot, or under one that it keeps until `returnAgent`. */
  borrowAgent(runId: string, agentSlots: number, now: number): Grant {
    if (this.slots.get(runId)?.agent || this.borrowers.has(runId)) return { granted: true, evicted: [] };
    const victims = this.victims(true, { slots: Infinity, agentSlots }, now);
    if (victims) this.borrowers.add(runId);
    return this.evict(victims);
  }

  returnAgent(runId: string): void {
    this.borrowers.delete(runId);
  }

  markStarted(runId: string): void {
    const slot = this.slots.get(runId);
    if (slot) slot.started = true;
  }

  free(runId: string): void {
    const slot = this.slots.get(runId);
    if (slot) this.agents.delete(slot);
    this.slots.delete(runId);
  }

  private evict(victims: Slot[] | undefined): Grant {
    const evicted = victims?.map((slot) => slot.runId) ?? [];
    for (const runId of evicted) this.free(runId);
    return { granted: victims !== undefined, evicted };
  }

  /** The fewest slots, due latest and after `after`, that must go to make room. Undefined if that would not do it. */
  private victims(agent: boolean, limits: SlotLimits, after: number): Slot[] | undefined {
    const victims: Slot[] = [];
    const giveUp = (count: number, among: Iterable<Slot>): boolean => {
      if (count <= 0) return true;
      const later = [...among].filter((slot) => !slot.started && slot.startAt > after && !victims.includes(slot));
      victims.push(...later.sort((a, b) => a.startAt - b.startAt).slice(-count));
      return later.length >= count;
    };
    if (agent && !giveUp(this.agents.size + this.borrowers.size + 1 - limits.agentSlots, this.agents)) return undefined;
    return giveUp(this.slots.size - victims.length + 1 - limits.slots, this.slots.values()) ? victims : undefined;
  }
}
