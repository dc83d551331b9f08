// One step of a search through a random graph: the lanes share neither trip counts nor addresses.
__kernel void frontier(__global const int *starts, __global const int *edges, __global const int *levels,
                       __global int *reached) {
    int node = get_global_id(0);
    if (levels[node] != 1)
        return;
    for (int edge = starts[node]; edge < starts[node + 1]; edge++)
        if (levels[edges[edge]] == 0)
            reached[edges[edge]] = 1;
}
