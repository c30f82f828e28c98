const { default: Sequencer } = require('@jest/test-sequencer');

const isLongest = ({ path }) => path.endsWith('history.test.ts');

/** On a fresh clone Jest goes by file size, which would start the longest test last. */
module.exports = class extends Sequencer {
  sort(tests) {
    const sorted = super.sort(tests);
    return [...sorted.filter(isLongest), ...sorted.filter((test) => !isLongest(test))];
  }
};
