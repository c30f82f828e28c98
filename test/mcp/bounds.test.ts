import { boundText } from '../../src/mcp/bounds';

test('a cut never leaves half of a character', () => {
  expect(boundText('🎉'.repeat(10), 6)).toBe('🎉[… 14 characters left out …]🎉');
});
