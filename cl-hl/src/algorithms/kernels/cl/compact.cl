// Moves the marked elements of each tile to their places, in order. An element is PARTS of OUT.
//
// `ends` is the inclusive scan of the tiles' counts. Every place is compared with the lengths,
// since a driver may run this after it has skipped the commands that write those and the marks.

// Returns the marks of the 32 elements from `at`, which is a multiple of 32.
INLINE uint marks_at(global const uchar* marks, ulong at, ulong len) {
    if (at >= len) return 0;
    const uint4 bytes = convert_uint4(((global const uchar4*)marks)[at / 32]);
    const uint word = bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
    return len - at < 32 ? word & ((1u << (len - at)) - 1) : word;
}

// A work-item has 32 items, and so one word of marks, in each round.
SIZED_FOR_TILES
kernel void compact(global OUT* to, ulong to_start, ulong to_len, global const OUT* from,
                    ulong from_start, global const uchar* marks, global const ulong* ends,
                    ulong len, ulong rounds) {
    ulong place = min(get_group_id(0) ? ends[get_group_id(0) - 1] : 0, to_len);
    to += to_start * PARTS;
    from += from_start * PARTS;

#if GROUP == 1
    EACH_ROUND(base, len, rounds) {
        for (uint word = marks_at(marks, base, len); word && place < to_len; word &= word - 1) {
            const ulong at = base + 31 - clz(word & (0 - word));
            for (ulong p = 0; p < PARTS; p++) to[place * PARTS + p] = from[at * PARTS + p];
            place++;
        }
    }
#else
    local Exchange exchange;
    // Each word of marks, and how many are set before it.
    local uint2 words[GROUP];
    EACH_ROUND(base, len, rounds) {
        const uint mine = marks_at(marks, base + get_local_id(0) * 32, len);
        Total all;
        words[get_local_id(0)] = (uint2)(mine, earlier_count(popcount(mine), &all, &exchange));
        barrier(CLK_LOCAL_MEM_FENCE);

        const uint room = min(to_len - place, (ulong)all.value), me = 1u << MY_LANE;
        global OUT* out = to + place * PARTS;
        global const OUT* in = from + (base + FIRST) * PARTS;
        // Reading a batch before writing any of it keeps more reads in flight.
        for (uint batch = 0; batch < ITEMS; batch += BATCH) {
            uint ranks[BATCH];
            UNROLL for (uint i = 0; i < BATCH; i++) {
                const uint2 word = words[MY_WARP * WARP + batch + i];
                ranks[i] = word.x & me ? word.y + popcount(word.x & (me - 1)) : room;
            }
            for (ulong p = 0; p < PARTS; p++) {
                OUT parts[BATCH];
                UNROLL for (uint i = 0; i < BATCH; i++) {
                    parts[i] = ranks[i] < room ? in[(ulong)(batch + i) * WARP * PARTS + p] : 0;
                }
                UNROLL for (uint i = 0; i < BATCH; i++) {
                    if (ranks[i] < room) out[(ulong)ranks[i] * PARTS + p] = parts[i];
                }
            }
        }
        place += room;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
}
