// One pass of a radix sort, on the bits that `mask` selects at `shift`. A tile is one round.
//
// `scatter` moves each tile's keys of each digit to their places, keeping their order. It learns
// those places from a table:
// - Portably, `count` fills it for each pass, with a row for each digit and a column for each tile,
//   and the host scans it.
// - On NVIDIA it starts as zeros, and `count` runs once, for the totals of each pass's digits. Each
//   tile then posts its own counts, and adds up those of the tiles before it.
//
// Keys travel as OUT, and with IS_PAIRS the values as VALUE. A key's unsigned order is the wanted one
// once `flip` has been XORed into it.

#define DIGITS 256
#define SIGN_BIT ((OUT)1 << (8 * sizeof(OUT) - 1))

// Gives a float the order of a signed integer, and back again.
#ifdef IS_FLOAT
#define SIGNED(key) ((key) & SIGN_BIT ? (key) ^ (SIGN_BIT - 1) : (key))
#else
#define SIGNED(key) (key)
#endif

#define DIGIT_AT(key, shift, mask) (((uint)(SIGNED(key) >> (shift)) ^ (uint)(flip >> (shift))) & (mask))
#define DIGIT(key) DIGIT_AT(key, shift, mask)
// The key that comes last, with which a short tile is padded.
#define LAST_KEY SIGNED((OUT)~flip)

#define CELL(digit) table[(ulong)(digit) * get_num_groups(0) + get_group_id(0)]

#if GROUP > 1
// Each work-item looks after this many consecutive digits, from MY_DIGITS.
#define SHARE (DIGITS / GROUP)
#define MY_DIGITS ((uint)get_local_id(0) * SHARE)
#define EACH_DIGIT(d) UNROLL for (uint d = 0; d < SHARE; d++)

// Returns how many keys of this digit the warp has met before this one, and counts this row in.
// `lanes` is all zeros between calls.
INLINE uint rank_in_warp(uint digit, local uint counts[DIGITS], local uint lanes[DIGITS]) {
    const uint me = 1u << MY_LANE;
    atomic_or(lanes + digit, me);
    warp_barrier();
    const uint peers = lanes[digit];
    const uint earlier = counts[digit], below = popcount(peers & (me - 1));
    warp_barrier();
    if (below == 0) {
        counts[digit] = earlier + popcount(peers);
        lanes[digit] = 0;
    }
    warp_barrier();
    return earlier + below;
}
#endif

#if NVIDIA
// The table: a ticket counter for each pass, the digits' totals for each, and a row for each tile.
#define PASSES 8
#define DIGIT_TOTALS(pass) (table + PASSES + (pass) * DIGITS)
#define POSTS DIGIT_TOTALS(PASSES)

// A post is a number under a tag, which grows from pass to pass. It is the tile's own count, or the
// place after its keys.
#define OWN_COUNT ((2 * pass + 1) << 56)
#define END_PLACE ((2 * pass + 2) << 56)
#define NUMBER(post) ((post) & (((ulong)1 << 56) - 1))

// Returns the place after the keys of one digit in the tiles before this one, which is not the
// first. The first posts only its end, so the walk stops there at the latest.
INLINE ulong earlier_keys(global ulong* column, uint tile, ulong pass) {
    ulong place = 0;
    while (tile > 0) {
        // Several reads are in flight at once.
        ulong posts[WINDOW];
        UNROLL for (uint w = 0; w < WINDOW; w++) {
            posts[w] = w < tile ? peek_word(column + (ulong)(tile - 1 - w) * DIGITS) : 0;
        }
        UNROLL for (uint w = 0; w < WINDOW; w++) {
            if (posts[w] < OWN_COUNT) break;
            place += NUMBER(posts[w]);
            if (posts[w] >= END_PLACE) return place;
            tile--;
        }
    }
    return place;
}
#endif

// On NVIDIA, `mask` selects the bits of all the passes.
SIZED_FOR_TILES
kernel void count(global ulong* table, global const OUT* keys, ulong keys_start, ulong flip,
                  ulong shift, ulong mask, ulong len, ulong rounds) {
    keys += keys_start;
#if NVIDIA
    local uint counts[sizeof(OUT)][DIGITS];
    for (uint pass = 0; pass < sizeof(OUT); pass++) EACH_DIGIT(d) counts[pass][MY_DIGITS + d] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ROUND(base, len, rounds) {
        const uint length = round_length(len, base);
        // The padding falls in the last digit, whose total no other digit's place depends on.
        LOAD(OUT, mine, keys + base, length, LAST_KEY)
        EACH_ITEM(i, length) {
            const OUT digits = (OUT)(SIGNED(mine[i]) ^ flip) >> (uint)shift & (OUT)mask;
            UNROLL for (uint pass = 0; pass < sizeof(OUT); pass++) {
                if (mask >> 8 * pass) atomic_inc(counts[pass] + (uchar)(digits >> 8 * pass));
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint pass = 0; pass < sizeof(OUT); pass++) {
        EACH_DIGIT(d) add_to_count(DIGIT_TOTALS(pass) + MY_DIGITS + d, counts[pass][MY_DIGITS + d]);
    }
#else
    const ulong base = (ulong)get_group_id(0) * ROUND;
    const uint length = round_length(len, base);
    // The padding is counted last of all, so an exclusive scan leaves it out.
    LOAD(OUT, mine, keys + base, length, LAST_KEY)
#if GROUP == 1
    uint counts[DIGITS] = {0};
    EACH_ITEM(i, length) counts[DIGIT(mine[i])]++;
    for (uint d = 0; d < DIGITS; d++) CELL(d) = counts[d];
#else
    local uint counts[DIGITS];
    EACH_DIGIT(d) counts[MY_DIGITS + d] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i, length) atomic_inc(counts + DIGIT(mine[i]));
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_DIGIT(d) CELL(MY_DIGITS + d) = counts[MY_DIGITS + d];
#endif
#endif
}

// Every place is compared with `len`. That drops the padding, and it keeps the writes in bounds
// when a driver runs this after it has skipped the commands that fill the table.
SIZED_FOR_TILES
kernel void scatter(global OUT* to_keys, ulong to_keys_start, global const OUT* keys,
                    ulong keys_start, global VALUE* to_values, ulong to_values_start,
                    global const VALUE* values, ulong values_start, global ulong* table,
                    ulong pass, ulong flip, ulong wide_shift, ulong wide_mask, ulong len) {
    const uint shift = wide_shift, mask = (uchar)wide_mask;
#if NVIDIA
    local uint ticket;
    const ulong tile = take_ticket(table + pass, &ticket);
    if (tile >= get_num_groups(0)) return;
#else
    const ulong tile = get_group_id(0);
#endif
    const uint length = round_length(len, tile * ROUND);
    to_keys += to_keys_start;
    LOAD(OUT, mine, keys + keys_start + tile * ROUND, length, LAST_KEY)
#ifdef IS_PAIRS
    to_values += to_values_start;
    values += values_start + tile * ROUND;
#endif

#if GROUP == 1
    ulong next[DIGITS];
    for (uint d = 0; d < DIGITS; d++) next[d] = CELL(d);
    EACH_ITEM(i, length) {
        const OUT key = mine[i];
        const ulong place = next[DIGIT(key)]++;
        if (place >= len) continue;
        to_keys[place] = key;
#ifdef IS_PAIRS
        to_values[place] = values[i];
#endif
    }
#else
    // The tile is sorted in local memory first, so that neighbours write to neighbouring places.
    local union {
        uint lanes[WARPS][DIGITS];
        OUT keys[ROUND];
#ifdef IS_PAIRS
        VALUE values[ROUND];
#endif
    } stage;
    local uint counts[WARPS][DIGITS];
    local Exchange exchange;
    // For each digit, what to add to a position on the stage to get a place in the output.
    local ulong distances[DIGITS];

    ulong starts[SHARE];
    Total all;
#if NVIDIA
    if (tile == 0) {
        ulong sum = 0;
        EACH_DIGIT(d) {
            starts[d] = sum;
            sum += DIGIT_TOTALS(pass)[MY_DIGITS + d];
        }
        sum = earlier_count(sum, &all, &exchange);
        EACH_DIGIT(d) starts[d] += sum;
    }
#else
    EACH_DIGIT(d) starts[d] = CELL(MY_DIGITS + d);
#endif
    UNROLL for (uint d = 0; d < DIGITS; d += WARP) {
        counts[MY_WARP][d + MY_LANE] = 0;
        stage.lanes[MY_WARP][d + MY_LANE] = 0;
    }
    warp_barrier();

    uint ranks[ITEMS];
    EACH_ITEM(i, length) {
        ranks[i] = rank_in_warp(DIGIT(mine[i]), counts[MY_WARP], stage.lanes[MY_WARP]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Scan the counts, by digit and then by warp, into positions on the stage.
    uint own[SHARE], positions[SHARE], position = 0;
    EACH_DIGIT(d) {
        own[d] = 0;
        UNROLL for (uint w = 0; w < WARPS; w++) own[d] += counts[w][MY_DIGITS + d];
        position += own[d];
#if NVIDIA
        if (tile > 0) post_word(POSTS + tile * DIGITS + MY_DIGITS + d, OWN_COUNT | own[d]);
#endif
    }
    position = earlier_count(position, &all, &exchange);
    EACH_DIGIT(d) {
        positions[d] = position;
        UNROLL for (uint w = 0; w < WARPS; w++) {
            const uint here = counts[w][MY_DIGITS + d];
            counts[w][MY_DIGITS + d] = position;
            position += here;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_ITEM(i, length) {
        ranks[i] += counts[MY_WARP][DIGIT(mine[i])];
        stage.keys[ranks[i]] = mine[i];
    }
#ifdef IS_PAIRS
    LOAD(VALUE, my_values, values, length, 0)
#endif
    EACH_DIGIT(d) {
#if NVIDIA
        global ulong* column = POSTS + MY_DIGITS + d;
        if (tile > 0) starts[d] = earlier_keys(column, tile, pass);
        post_word(column + tile * DIGITS, END_PLACE | NUMBER(starts[d] + own[d]));
#endif
        distances[MY_DIGITS + d] = starts[d] - positions[d];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_ITEM(i, length) {
        const uint at = i * GROUP + get_local_id(0);
        const OUT key = stage.keys[at];
        const ulong place = distances[DIGIT(key)] + at;
        if (place < len) to_keys[place] = key;
        // A rank has 16 bits, so the digit that this position's value will need fits above it.
        ranks[i] |= DIGIT(key) << 16;
    }

#ifdef IS_PAIRS
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i, length) stage.values[ranks[i] & 0xffff] = my_values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i, length) {
        const uint at = i * GROUP + get_local_id(0);
        const ulong place = distances[ranks[i] >> 16] + at;
        if (place < len) to_values[place] = stage.values[at];
    }
#endif
#endif
}
