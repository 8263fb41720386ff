// c (rows x columns) = a (rows x inner) * b (inner x columns), all row-major.
// A square work-group computes one tile of c, from tiles of a and b that it shares.
kernel void matmul(global float* c, global const float* a, global const float* b,
                   uint rows, uint inner, uint columns,
                   local float* a_tile, local float* b_tile) {
    uint tile = get_local_size(0), x = get_local_id(0), y = get_local_id(1);
    uint column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint first = 0; first < inner; first += tile) {
        // Tiles that hang over an edge are padded with zeros.
        a_tile[y * tile + x] = row < rows && first + x < inner ? a[row * inner + first + x] : 0;
        b_tile[y * tile + x] = first + y < inner && column < columns ? b[(first + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < tile; k++) sum += a_tile[y * tile + k] * b_tile[k * tile + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}
