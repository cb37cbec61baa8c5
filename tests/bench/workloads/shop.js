// A route in Express that searches a catalogue, and answers in JSON.
'use strict';

const express = require('express');

const items = Array.from({ length: 200 }, (_, n) => ({
	id: n,
	name: `item ${(n * 7919).toString(36)}`,
	price: ((n * 37) % 1000) / 100,
}));

function search(request, response) {
	const wanted = new RegExp(request.query.q);
	const found = items.filter((item) => wanted.test(item.name));
	response.json(found.sort((a, b) => a.price - b.price).slice(0, 10));
}

// A signal would end it before --cpu-prof has written.
process.on('SIGTERM', () => process.exit());
express().get('/search', search).listen(Number(process.argv[2]), '127.0.0.1');
