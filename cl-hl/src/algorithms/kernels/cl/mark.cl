// Stores a condition as one bit for each element, and counts the set bits of each tile.
//
// `marks` has room for whole tiles. LANES is a multiple of 8.

SIZED_FOR_TILES
kernel void mark(global uchar* marks, global ulong* counts, ulong len, ulong rounds PARAMETERS) {
    local Exchange exchange;
    uint count = 0;
    EACH_ROUND(base, len, rounds) {
        const uint length = round_length(len, base);
        T items[ITEMS];
        EVALUATE(items, 0, base, length);
        PAD(items, length, 0)
        UNROLL for (uint i = 0; i < ITEMS; i += 8) {
            uint bits = 0;
            _Pragma("unroll") for (uint b = 0; b < 8; b++) bits |= items[i + b] << b;
            marks[base / 8 + OFFSET(i) / 8] = bits;
            count += popcount(bits);
        }
    }
    const Total total = group_total(total_of(count), &exchange);
    if (get_local_id(0) == 0) counts[get_group_id(0)] = total.value;
}
