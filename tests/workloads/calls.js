// Spends the given CPU milliseconds in outer > middle > inner.
'use strict';

/** @param {number} seed @returns {number} */
function inner(seed) {
  let value = seed;
  for (let i = 0; i < 200000; i++) value = (Math.imul(value, 31) + i) | 0;
  return value;
}

/** @param {number} seed @returns {number} */
function middle(seed) {
  let value = seed;
  for (let i = 0; i < 20; i++) value = inner(value);
  return value;
}

/** @param {number} ms @returns {number} */
function outer(ms) {
  const start = process.cpuUsage();
  let value = 1;
  while (process.cpuUsage(start).user < ms * 1000) value = middle(value);
  return value;
}

outer(Number(process.argv[2] ?? 1000));
