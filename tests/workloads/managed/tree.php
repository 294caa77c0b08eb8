<?php

// Runs until it is killed, with a call tree that tests/cli/managed_frames.py can check. See tree.py.

declare(strict_types=1);

namespace Store;

function spin(int $count): int //: Store\spin
{
    $total = 0; //: Store\spin
    for ($i = 0; $i < $count; $i++) { //: Store\spin
        $total += $i * $i; //: Store\spin
    }
    return $total; //: Store\spin
} //: Store\spin

function squares(int $count): \Generator //: Store\squares
{
    while ($count--) { //: Store\squares
        yield spin(200); //: Store\squares > Store\spin
    }
} //: Store\squares

class Shop
{
    public static function compare(int $left, int $right): int //: Store\Shop::compare
    {
        return spin(50) + $left <=> $right; //: Store\Shop::compare > Store\spin
    }

    public function handle(): void //: Store\Shop::handle
    {
        spin(50000); //: Store\Shop::handle > Store\spin
        iterator_to_array(squares(200)); //: Store\Shop::handle > Store\squares
        $numbers = range(1, 150); //: Store\Shop::handle
        usort($numbers, [self::class, "compare"]); //: Store\Shop::handle > Store\Shop::compare
        hash("sha256", str_repeat("x", 100000)); //: Store\Shop::handle
    } //: Store\Shop::handle
}

function make(int $number): \Closure //: Store\make
{
    $text = 'return function () {' . "\n" . 'for ($i = 0; $i < 100000; $i++); };'; //: Store\make
    return eval(str_repeat("\n", $number % 3) . $text); //: Store\make > {main}
}

function call_0(int $number): void //: Store\call_0
{
    make($number)(); //: Store\call_0 > Store\make made
} //: Store\call_0

function call_1(int $number): void //: Store\call_1
{
    make($number)(); //: Store\call_1 > Store\make made
} //: Store\call_1

function call_2(int $number): void //: Store\call_2
{
    make($number)(); //: Store\call_2 > Store\make made
} //: Store\call_2

echo "ready\n"; //: {main}
for ($number = 100000; $argc > 1; $number++) { //: {main}
    ('Store\call_' . $number % 3)($number); //: {main} > Store\call_0 Store\call_1 Store\call_2
}
while (true) { //: {main}
    (new Shop())->handle(); //: {main} > Store\Shop::handle
}
