<?php
// Runs each scene that is named, for a fixed CPU time.

function cpu_seconds()
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

function spin()
{
    $sum = 0;
    for ($i = 0; $i < 20000; $i++) { // loop
        $sum = ($sum * 31 + $i) % 1000003; // sum
    }
    return $sum;
}

function repeat($work)
{
    for ($end = cpu_seconds() + 0.12; cpu_seconds() < $end;) {
        $work();
    }
}

// Names begin once profd has loaded the interpreter.
function settle()
{
    while (!file_exists('go')) {
        spin();
        usleep(5000);
    }
}

trait Counting
{
    static function count()
    {
        return spin() + 1;
    }
}

class Shop
{
    use Counting;

    function order()
    {
        return array_map([$this, 'weigh'], [1, 2, 3]);
    }

    function weigh()
    {
        return spin() + 1;
    }

    function __get($name)
    {
        return spin() + 1;
    }

    function __call($name, $arguments)
    {
        return spin() + 1;
    }
}

function through_c()
{
    repeat([new Shop, 'order']);
}

function magic()
{
    repeat(function () {
        return (new Shop)->missing + (new Shop)->absent() + Shop::count();
    });
}

function anonymous()
{
    repeat(new class {
        function __invoke()
        {
            return spin() + 1;
        }
    });
}

function produce()
{
    while (true) {
        yield spin();
    }
}

function relay($source)
{
    yield from $source;
}

function forward($source)
{
    yield from $source;
}

function generator()
{
    repeat([produce(), 'next']);
}

function delegated()
{
    repeat([forward(relay(relay(produce()))), 'next']);
}

// Two generators yield from the same one.
function shared()
{
    $source = produce();
    $other = forward($source);
    $other->next();
    repeat([forward(relay($source)), 'next']);
}

class Endless implements Iterator
{
    function current(): int { return spin() + 1; }
    function key(): int { return 0; }
    function next(): void {}
    function rewind(): void {}
    function valid(): bool { return true; }
}

function iterator()
{
    repeat([forward(relay(new Endless)), 'next']);
}

function handle()
{
    return spin() + 1;
}

// The compiler puts the call of an error's handler in the cold part of execute_ex().
function warn()
{
    return $undefined ? 1 : 0;
}

function warning()
{
    set_error_handler('handle');
    repeat('warn');
}

function in_fiber()
{
    while (true) {
        Fiber::suspend((new Shop)->order());
    }
}

function fiber()
{
    $fiber = new Fiber('in_fiber');
    $fiber->start();
    repeat([$fiber, 'resume']);
}

function descend($depth)
{
    return ($depth ? descend($depth - 1) : repeat('spin')) + 1;
}

function deep()
{
    descend(900);
}

function too_deep()
{
    descend(1100);
}

function find()
{
    return preg_match('/(?:a|b)*c\d/', str_repeat('ab', 150) . 'c');
}

// PCRE2 has a compiler of its own.
function pattern()
{
    repeat('find');
}

function 计算()
{
    repeat('spin');
}

function evaluated()
{
    eval('计算();');
}

function nap()
{
    fopen('gate', 'r');
}

function blocked()
{
    array_map('nap', [1]);
}

foreach (array_slice($argv ?? [], 1) as $scene) {
    $scene();
}
