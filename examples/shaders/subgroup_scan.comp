#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// The running totals of each run of 128 values, in place: subgroups scan their own, then add what came before.
layout(local_size_x = 128) in;

layout(std430, binding = 0) buffer Values { uint values[]; };

shared uint subgroup_totals[32];    // enough for subgroups of 4

void main() {
    uint at = gl_WorkGroupID.x * 128u + gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    bool inside = at < uint(values.length());
    uint total = subgroupInclusiveAdd(inside ? values[at] : 0u);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1u) subgroup_totals[gl_SubgroupID] = total;
    barrier();
    for (uint earlier = 0u; earlier < gl_SubgroupID; earlier++) total += subgroup_totals[earlier];
    if (inside) values[at] = total;
}
