// Binary search in the order of a sort. Whatever the keys hold, it stays within them.

// Defines a function that counts the keys before `needle`, or with `after` those up to it. `order`
// maps the bits `key` to ones whose unsigned order is the keys'.
#define DEFINE_SEARCH(name, bits, order)                                      \
    INLINE bits name##_order(bits key) {                                      \
        const bits sign = (bits)1 << (8 * sizeof(bits) - 1);                  \
        return order;                                                         \
    }                                                                         \
    INLINE ulong name(global const bits* keys, ulong len, bits needle, bool after) { \
        needle = name##_order(needle);                                        \
        ulong low = 0;                                                        \
        while (low < len) {                                                   \
            const ulong middle = low + (len - low) / 2;                       \
            const bits key = name##_order(keys[middle]);                      \
            if (key < needle || (after && key == needle)) {                   \
                low = middle + 1;                                             \
            } else {                                                          \
                len = middle;                                                 \
            }                                                                 \
        }                                                                     \
        return low;                                                           \
    }

#define UNSIGNED_ORDER key
#define SIGNED_ORDER key ^ sign
#define FLOAT_ORDER key & sign ? ~key : key ^ sign

DEFINE_SEARCH(search_uchar, uchar, UNSIGNED_ORDER)
DEFINE_SEARCH(search_ushort, ushort, UNSIGNED_ORDER)
DEFINE_SEARCH(search_uint, uint, UNSIGNED_ORDER)
DEFINE_SEARCH(search_ulong, ulong, UNSIGNED_ORDER)
DEFINE_SEARCH(search_char, uchar, SIGNED_ORDER)
DEFINE_SEARCH(search_short, ushort, SIGNED_ORDER)
DEFINE_SEARCH(search_int, uint, SIGNED_ORDER)
DEFINE_SEARCH(search_long, ulong, SIGNED_ORDER)
DEFINE_SEARCH(search_float, uint, FLOAT_ORDER)
DEFINE_SEARCH(search_double, ulong, FLOAT_ORDER)
