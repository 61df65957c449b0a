/* After a tally: the first bin that the budget cannot afford, and what those before it spend. */
void main()
{
  if (gl_GlobalInvocationID.x != 0u) {
    return;
  }
  int start = finer != 0 ? int(imageLoad(limit, ivec2(0, 0)).x) : 0;
  int spent = finer != 0 ? int(imageLoad(limit, ivec2(1, 0)).x) : 0;
  int bins = 0;
  while (bins < TALLY_BINS && spent + sum_before((bins + 1) * threads) < budget) {
    bins++;
  }
  imageStore(limit, ivec2(0, 0), uvec4(start + (bins << (finer != 0 ? 0 : FINE_BITS))));
  imageStore(limit, ivec2(1, 0), uvec4(spent + sum_before(bins * threads)));
}
