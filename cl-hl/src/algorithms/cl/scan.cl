// Writes the running sums of each tile, plus the sum of the tiles before it.
//
// That sum comes from `carries`: one for each tile, or on NVIDIA the board of look_back.cl.
// It is null if there is only one tile, and `from` is null for a scan in place.

#if NVIDIA
#define CARRY ulong
#else
#define CARRY T
#endif

SIZED_FOR_TILES
kernel void scan(global T* to, ulong to_start, global const T* from, ulong from_start, ulong len,
                 uint exclusive, global CARRY* carries) {
#if NVIDIA
    local uint ticket;
    const ulong tile = carries ? take_ticket(carries, &ticket) : 0;
    // A driver may run this after it has skipped the clearing of the board.
    if (tile >= get_num_groups(0)) return;
#else
    const ulong tile = get_group_id(0);
#endif
    const uint length = tile_length(len, tile);
    to += to_start + tile * TILE;
    from = from ? from + from_start + tile * TILE : to;

#if GROUP == 1
    const T carry = carries ? carries[tile] : 0;
    T sum = 0;
    for (uint i = 0; i < length; i++) {
        const T before = sum;
        sum += from[i];
        to[i] = carry + (exclusive ? before : sum);
    }
#else
    local T exchange[EXCHANGE], warps[WARPS];
    const uint first = (MY_WARP * ROWS * WARP + MY_LANE) * LANES;
    Row rows[ROWS];
    load_rows(rows, from, length, first, WARP * LANES, 0);

    T warp_total = 0;
    UNROLL for (uint r = 0; r < ROWS; r++) {
        T sum = 0;
        UNROLL for (uint l = 0; l < LANES; l++) {
            const T before = sum;
            sum += rows[r].lane[l];
            rows[r].lane[l] = exclusive ? before : sum;
        }
        // Lane 0 gets the last lane's sum, which is the row's.
        const T below = from_lane(warp_scan(sum, exchange), MY_LANE - 1, exchange);
        rows[r].all += MY_LANE == 0 ? warp_total : warp_total + below;
        warp_total += from_lane(below, 0, exchange);
    }
    if (MY_LANE == 0) warps[MY_WARP] = warp_total;
    barrier(CLK_LOCAL_MEM_FENCE);

    T carry = 0, total = 0;
    UNROLL for (uint w = 0; w < WARPS; w++) {
        carry = w == MY_WARP ? total : carry;
        total += warps[w];
    }
#if NVIDIA
    local T parts[LEVELS];
    if (carries) carry += look_back(carries, tile, total, parts);
#else
    if (carries) carry += carries[tile];
#endif
    UNROLL for (uint r = 0; r < ROWS; r++) rows[r].all += carry;
    store_rows(rows, to, length, first, WARP * LANES);
#endif
}
