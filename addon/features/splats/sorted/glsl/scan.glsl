/* Each thread turns a run of entries into the sums before them, and hands its total up a level.
 * No shader here uses shared memory or subgroups, so none depends on the kind of GPU. */
void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  int start = first + worker * run;
  int end = min(start + run, first + count);
  if (start >= end) {
    return;
  }
  uint total = 0u;
  for (int i = start; i < end; i++) {
    uint value = imageLoad(sums, slot(i)).x;
    imageStore(sums, slot(i), uvec4(total));
    total += value;
  }
  imageStore(sums, slot(first + count + worker), uvec4(total));
  if (run >= count) {
    imageStore(grand_total, ivec2(0), uvec4(total));
  }
}
