// JavaScript programs whose stacks are known; node.calls says who calls whom.
// usage: scenes.js SCENE...
'use strict';

const fs = require('fs');
const { Worker } = require('worker_threads');

let sink = 0;
let end = 0;

// It counts CPU time, so that a busy machine gives as many samples.
function clock() {
	const { user, system } = process.cpuUsage();
	return user + system;
}

function spin(rounds) {
	let total = sink | 0;
	for (let n = 0; n < rounds; n++) // the loop
		total = (total + Math.imul(total >> 3, n)) | 0; // the sum
	return total & 0xffff;
}

function tax() {
	return spin(6000) + 1;
}

function price() {
	const first = spin(2000); // the first call
	return first + tax(); // the second call
}

function total() {
	return price() + 1; // the price
}

function inlined() {
	while (clock() < end)
		for (let n = 0; n < 20; n++) sink = total();
}

function add(a, b) {
	return (a + b) & 0xffff;
}

function weigh(a, b) {
	return add(a * 31, b) + 1;
}

function rank() {
	for (let n = 0; n < 5000; n++) sink = weigh(sink, n);
}

// Unless they are inlined, much of their time is spent with no frame.
function tiny() {
	while (clock() < end) rank();
}

function compare(a, b) {
	sink = spin(5000);
	return a - b;
}

function sorted() {
	while (clock() < end) [3, 1, 2, 5, 4].sort(compare);
}

class Shop {
	constructor() {
		this.stock = spin(10000);
	}

	get worth() {
		return spin(10000) + this.stock;
	}

	order() {
		return this.worth + 1;
	}
}

function classes() {
	while (clock() < end) sink = new Shop().order();
}

function makeCounter(rounds) {
	return [function count() {
		return spin(rounds) + 1;
	}, () => spin(rounds) + 2]; // the arrow
}

function closures() {
	while (clock() < end) {
		const pair = makeCounter(10000);
		sink = pair[0]() + pair[1]();
	}
}

function* produce() {
	for (;;) yield spin(20000);
}

function generator() {
	const values = produce();
	while (clock() < end) sink = values.next().value;
}

function 𠀀() {
	return spin(20000) + 1;
}

function 计算() {
	return 𠀀() + 1;
}

function café() {
	return 计算() + 1;
}

function scripts() {
	while (clock() < end) sink = café();
}

function descend(depth) {
	return 1 + (depth ? descend(depth - 1) : spin(50000));
}

function deep() {
	while (clock() < end) sink = descend(200);
}

function search(text) {
	return /(?:a|b)*c[de]/.test(text);
}

function patterns() {
	const text = 'ab'.repeat(100);
	while (clock() < end) sink = +search(text);
}

const rate = { value: 1 };

function change(changes) {
	if (changes) {
		rate.value = 'other';
		while (clock() < end) sink = spin(20000);
	}
	return 1;
}

// A call through a proxy is never inlined.
const changeApart = new Proxy(change, {});

function inner(changes) {
	return changeApart(changes) + rate.value;
}

function outer(changes) {
	return inner(changes) + rate.value;
}

// They are compiled while the rate is constant, and are on the stack when it changes.
function deoptimised() {
	for (let n = 0; n < 60000; n++) outer(false);
	end = clock() + 100000;
	outer(true);
}

const marks = {
	a: function mark_a() { return spin(2000) + 1; },
	b: function mark_b() { return spin(2000) + 1; },
	c: function mark_c() { return spin(2000) + 1; },
	d: function mark_d() { return spin(2000) + 1; },
	e: function mark_e() { return spin(2000) + 1; },
};

// Each function is garbage before the next is made, and calls the mark of its own letter.
function reused() {
	for (let n = 0; n < 60; n++) {
		const letter = 'abcde'[n % 5];
		const source = `(function made_${letter}(mark) { return mark() + ${n}; })`;
		// eslint-disable-next-line no-eval
		let made = n % 2 ? (0, eval)(source) : new Function(`return ${source}`)();
		for (let call = 0; call < 1000; call++) sink = made(marks[letter]);
		made = null;
		if (n % 3 === 0) global.gc();
	}
}

function hoard(kept) {
	for (let n = 0; n < 1000; n++) kept[(sink + n) % kept.length] = { name: [n, n] };
	return spin(20000);
}

function garbage() {
	const kept = new Array(60000).fill(null);
	while (clock() < end) sink = hoard(kept);
}

// Each has a heap of its own, often where the last one's was, with the same ids for its scripts.
function startWorker(letter) {
	fs.writeFileSync(`${letter}.js`, `
		function turn_${letter}(total) {
			for (let n = 0; n < 20000; n++) total = (total + Math.imul(total >> 3, n)) | 0;
			return total;
		}
		function work_${letter}() {
			for (let n = 0, total = 1; n < 1000; n++) total = turn_${letter}(total);
		}
		work_${letter}();`);
	return new Worker(`./${letter}.js`);
}

function workers(letters = 'abcdef') {
	if (letters.length === 6) startWorker('z');
	if (letters) startWorker(letters[0]).on('exit', workers.bind(null, letters.slice(1)));
}

// Until the test opens the other end.
function paused() {
	fs.closeSync(fs.openSync('gate', 'r'));
}

const scenes = {
	inlined, tiny, sorted, classes, closures, generator, scripts, deep, patterns, deoptimised,
	reused, garbage, workers, paused,
};
for (const scene of process.argv.slice(2)) {
	end = clock() + 100000;
	scenes[scene]();
}
