// Counts each index, into `counts` that start as zeros. A tile has under 2^32 elements.
//
// If there are at most NEAR_BINS, a group counts its own tile first, in fast memory.

SIZED_FOR_TILES
kernel void histogram(global ulong* counts, ulong bins, global ulong* fault, ulong len,
                      ulong rounds PARAMETERS) {
#if NEAR_BINS == 0
    EACH_INDEX(bins, add_to_count(counts + index, 1))
#else
    const uint limit = min(bins, (ulong)NEAR_BINS);
#if GROUP == 1
    uint near_counts[NEAR_BINS];
#define COUNT(bin) near_counts[bin]++
#else
    local uint near_counts[NEAR_BINS];
#define COUNT(bin) atomic_inc(near_counts + (uint)(bin))
#endif
    for (uint bin = get_local_id(0); bin < limit; bin += GROUP) near_counts[bin] = 0;
    if (GROUP > 1) barrier(CLK_LOCAL_MEM_FENCE);
    EACH_INDEX(limit, COUNT(index))
    if (GROUP > 1) barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = get_local_id(0); bin < limit; bin += GROUP) {
        add_to_count(counts + bin, near_counts[bin]);
    }
#endif
}
