/** Where a repo keeps its recipe. Only one of them may declare schedules. */
export const RECIPE_FILES = ['matins.yaml', 'matins.yml', 'matins.json', '.slipstream.json'] as const;

export const MAX_RECIPE_BYTES = 2 * 1024 * 1024;
