// JavaScript calls the engine's sort, which calls JavaScript again.
'use strict';

function weigh(item) {
	let total = item;
	for (let n = 0; n < 20000; n++) total = (total * 31 + n) | 0;
	return total;
}

function rank() {
	return [3, 1, 2].sort(function compare(a, b) {
		return weigh(a) - weigh(b);
	});
}

function serve() {
	while (process.cpuUsage().user < 700000) rank();
}

serve();
