// Arithmetic on each pair of elements. Signed integers come here only to be divided.

INLINE VECTOR quotient(VECTOR a, VECTOR b) {
#ifdef FLOAT
    return a / b;
#else
    // The divisions that can trap are made by 1 instead.
    const VECTOR zero = (VECTOR)(0), one = (VECTOR)(1);
#ifdef SIGNED
    b = select(b, one, (a == (VECTOR)((T)SIGN_BIT)) & (b == -one));
#endif
    return select(a / select(b, one, b == zero), zero, b == zero);
#endif
}

// A null `a` stands for `to`, and a null `b` for `scalar` in every place.
SIZED_FOR_TILES
kernel void elementwise(global T* to, ulong to_start, global const T* a, ulong a_start,
                        global const T* b, ulong b_start, T scalar, ulong len, uchar symbol) {
    const ulong tile = get_group_id(0);
    const uint length = tile_length(len, tile);
    to += to_start + tile * TILE;
    a = a ? a + a_start + tile * TILE : to;

    for (uint done = 0; done < length; done += ROUND) {
        const uint first = done + get_local_id(0) * LANES;
        Row left[ROWS], right[ROWS];
        load_rows(left, a, length, first, GROUP * LANES, 0);
        if (b) {
            load_rows(right, b + b_start + tile * TILE, length, first, GROUP * LANES, 0);
        } else {
            UNROLL for (uint r = 0; r < ROWS; r++) right[r].all = (VECTOR)(scalar);
        }
        UNROLL for (uint r = 0; r < ROWS; r++) {
            switch (symbol) {
            case '+': left[r].all += right[r].all; break;
            case '-': left[r].all -= right[r].all; break;
            case '*': left[r].all *= right[r].all; break;
            default: left[r].all = quotient(left[r].all, right[r].all);
            }
        }
        store_rows(left, to, length, first, GROUP * LANES);
    }
}
