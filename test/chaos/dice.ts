import { createHash } from 'node:crypto';

/** Seeded choices. Each actor has dice of its own, so that what it chooses does not depend on the others' timing. */
export function dice(...seed: (string | number)[]) {
  let throws = 0;
  const fraction = () => createHash('sha256').update(`${seed.join()}:${throws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least: number, below: number) => least + Math.floor(fraction() * (below - least));
  return {
    between,
    chance: (share: number) => fraction() < share,
    pick: <T>(choices: readonly T[]) => choices[between(0, choices.length)],
  };
}

export type Dice = ReturnType<typeof dice>;
