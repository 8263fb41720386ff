// Copies the element at each index. An element is PARTS of OUT.

SIZED_FOR_TILES
kernel void gather(global OUT* to, ulong to_start, global const OUT* from, ulong from_start,
                   ulong from_len, global ulong* fault, ulong len, ulong rounds PARAMETERS) {
    to += to_start * PARTS;
    from += from_start * PARTS;
    EACH_INDEX(from_len,
               for (ulong p = 0; p < PARTS; p++) to[place * PARTS + p] = from[index * PARTS + p])
}
