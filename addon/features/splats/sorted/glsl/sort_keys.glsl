/* Pairs of a key that orders as the depth does, and an index. */
void main()
{
  int first = int(gl_GlobalInvocationID.x) * RUN;
  for (int i = first; i < min(first + RUN, count); i++) {
    uint bits = floatBitsToUint(texelFetch(centres, slot(i), 0).w);
    uint key = bits >= 0x80000000u ? 0u - bits : bits | 0x80000000u;
    imageStore(target, slot(i), uvec4(bits == 0x80000000u ? bits : key, i, 0, 0));
  }
}
