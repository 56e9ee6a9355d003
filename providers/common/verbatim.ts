export { itemsOf, Nesting, stringify, textAt, Verbatim } from '../../src/core/index.js';
