// Writes the running sums of each tile, plus the sum of the tiles before it. With IS_SEGMENTED, a sum
// starts again at each flag.
//
// On NVIDIA `carries` is the board of look_back.cl. Elsewhere it holds a T for each tile, then a
// byte for each that says if it has a head: a launch for TOTALS fills them, and the host scans
// them for the next. A launch of one group does not touch it.

#define INCLUSIVE 0
#define EXCLUSIVE 1
#define TOTALS 2

// Moves `sum` past an item, and returns the running total that belongs there.
INLINE Total advance(Total* sum, T value, const uchar* head, ulong mode) {
    Total item = total_of(value), before = *sum;
#ifdef IS_SEGMENTED
    item.has_head = *head;
    before.value = *head ? 0 : before.value;
    before.has_head |= *head;
#endif
    *sum = combine(*sum, item);
    if (mode != EXCLUSIVE) before = *sum;
    return before;
}

INLINE void put_total(global ulong* carries, Total total) {
    global T* sums = (global T*)carries;
    sums[get_group_id(0)] = total.value;
#ifdef IS_SEGMENTED
    ((global uchar*)(sums + get_num_groups(0)))[get_group_id(0)] = total.has_head;
#endif
}

INLINE Total get_carry(global ulong* carries) {
    return total_of(get_group_id(0) ? ((global T*)carries)[get_group_id(0) - 1] : 0);
}

SIZED_FOR_TILES
kernel void scan(global OUT* to, ulong to_start, global ulong* carries, ulong mode, ulong len,
                 ulong rounds PARAMETERS) {
    T items[ITEMS];
    uchar heads[ITEMS];
    to += to_start;

#if GROUP == 1
    Total sum = neutral(), carry = sum;
    if (mode != TOTALS) carry = get_carry(carries);
    EACH_ROUND(base, len, rounds) {
        const uint length = round_length(len, base);
        EVALUATE(items, heads, base, length);
        if (mode != TOTALS) {
            STORE(OUT, to + base, length, i,
                  BITS_OF(combine(carry, advance(&sum, items[i], heads + i, mode)).value))
            continue;
        }
#ifdef IS_SEGMENTED
        // Nothing before the last head counts.
        uint i = length - 1;
        while (i > 0 && !heads[i]) i--;
        for (; i < length; i++) advance(&sum, items[i], heads + i, mode);
#else
        PAD(items, length, 0)
        FOLD(items, PLUS)
        sum.value += items[0];
#endif
    }
    if (mode == TOTALS) put_total(carries, sum);

#else
    // A tile is one round. Its padding comes after every element, so it changes none of their sums.
    local Exchange exchange;
#if NVIDIA
    local uint ticket;
    local Total parts[LEVELS];
    const bool is_alone = get_num_groups(0) == 1;
    const ulong tile = is_alone ? 0 : take_ticket(carries, &ticket);
    // A driver may run this after it has skipped the clearing of the board.
    if (tile >= get_num_groups(0)) return;
#else
    const ulong tile = get_group_id(0);
#endif
    const ulong base = tile * ROUND;
    const uint length = round_length(len, base);
    EVALUATE(items, heads, base, length);

    Total sums[ITEMS], warp = neutral();
    UNROLL for (uint r = 0; r < ITEMS; r += LANES) {
        Total sum = neutral();
        UNROLL for (uint i = r; i < r + LANES; i++) sums[i] = advance(&sum, items[i], heads + i, mode);
        // Lane 0 gets the last lane's total, which is the row's.
        const Total below = from_lane(warp_scan(sum, &exchange), MY_LANE - 1, &exchange);
        Total before = warp;
        if (MY_LANE != 0) before = combine(warp, below);
        UNROLL for (uint i = r; i < r + LANES; i++) sums[i] = combine(before, sums[i]);
        warp = combine(warp, from_lane(below, 0, &exchange));
    }

    Total all, carry = earlier_warps(warp, &all, &exchange);
#if NVIDIA
    if (!is_alone) carry = combine(look_back(carries, tile, all, parts), carry);
#else
    if (mode == TOTALS) {
        if (get_local_id(0) == 0) put_total(carries, all);
        return;
    }
    carry = combine(get_carry(carries), carry);
#endif
    STORE(OUT, to + base, length, i, BITS_OF(combine(carry, sums[i]).value))
#endif
}
