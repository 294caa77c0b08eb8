// Runs until it is killed, with a call tree that tests/cli/managed_frames.py can check.
// With "churn" it also loads scripts, invalidates compiled code and collects garbage all the time.
// With "unload" the collections are so frequent that code lasts only a few milliseconds.
'use strict';

/** @typedef {(count: number) => number} Step */

/** @type {Step} */
function spin(count) { //: spin
  let value = count;
  for (let i = 0; i < count; i++) value = (Math.imul(value, 31) + (value >>> 7)) | 0;
  return value;
}

/** @type {Step} */
function digest(count) { //: digest
  return spin(count) + 1; //: digest > spin
}

/** @type {Step} */
function parse(count) { //: parse
  return digest(count) + 1; //: parse > digest
}

/** @type {Step} */
function fibonacci(n) { //: fibonacci
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); //: fibonacci > fibonacci
}

// Each call makes new closures, which the collector moves or frees before prof can read them.
/** @type {Step} */
function render(count) { //: render
  const numbers = [];
  for (let i = 0; i < count; i++) numbers.push((i * 7919) % count);
  numbers.sort(function compare(a, b) { return a - b + 0 * spin(5); }); //: render | compare > compare spin
  return numbers.map(function format(n) { return { text: `${n} of ${count}` }; }).length; //: render | format > format
}

const shop = { rate: 1, changesRate: false };
const till = Object.create(shop);

// Compiled code depends on the prototype, so a change deoptimizes the frames of the callers.
function rate() { //: rate
  if (shop.changesRate) {
    shop.changesRate = false;
    Object.setPrototypeOf(shop, {});
  }
  return till.rate;
}

function handle() { //: handle
  let total = rate(); //: handle > rate
  total += parse(20000); //: handle > parse
  total += render(200); //: handle > render
  total += fibonacci(18); //: handle > fibonacci
  return total + Number(/(a|b)*c/.test('ab'.repeat(40)));
}

/** @param {number} number @returns {Step} */
function make(number) { //: make
  const loop = 'let v = 0; for (let i = 0; i < n; i++) v = (v * 31 + i) | 0; return v;';
  return (0, eval)(`${'\n'.repeat(number % 3)}(function made_${number}(n) { ${loop} })`); //: make > (anonymous)
}

/** @param {Step} made */
function call_0(made) { return made(2000); } //: call_0 > made
/** @param {Step} made */
function call_1(made) { return made(2000); } //: call_1 > made
/** @param {Step} made */
function call_2(made) { return made(2000); } //: call_2 > made

/** @param {number} number */
function churn(number) { //: churn
  const made = make(number); //: churn > make
  shop.changesRate = number % 20 === 0;
  for (let i = 0; i < 20; i++) {
    [call_0, call_1, call_2][number % 3](made); //: churn > call_0 call_1 call_2
    handle(); //: churn > handle
  }
}

/** @param {string | undefined} mode */
function work(mode) { //: work
  for (let number = 100000; ; number++) {
    if (mode) churn(number); //: work > churn
    else handle(); //: work > handle
    if (number === 100000) console.log('ready');
    if (mode && number % (mode === 'unload' ? 2 : 100) === 0 && global.gc) global.gc();
  }
}

work(process.argv[2]); //: (anonymous) > work
