import { z } from 'zod';
import { recipeSchema } from './schema';

/** For editors. It knows each field's shape; the rules between fields are `readRecipe`'s. */
export function recipeJsonSchema(): object {
  return {
    ...z.toJSONSchema(recipeSchema, { target: 'draft-7', io: 'input' }),
    title: 'Matins recipe',
    patternProperties: { '^x-': { description: 'Ignored; a place for YAML anchors.' } },
  };
}
