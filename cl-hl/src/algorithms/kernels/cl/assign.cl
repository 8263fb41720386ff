// Stores an expression.
//
// Here and in the other kernels, the host writes the expression's parameters in place of the word
// for them, and defines EVALUATE, which computes a round of values of type T, and of flags.

SIZED_FOR_TILES
kernel void assign(global OUT* to, ulong to_start, ulong len, ulong rounds PARAMETERS) {
    EACH_ROUND(base, len, rounds) {
        const uint length = round_length(len, base);
        T items[ITEMS];
        EVALUATE(items, 0, base, length);
        STORE(OUT, to + to_start + base, length, i, BITS_OF(items[i]))
    }
}
