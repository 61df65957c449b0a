/* How many splats refining each bin of ranks would add, in this thread's run. Metal has atomics only
 * for textures that Python cannot make. The first pass counts by the upper bits of a bin, and the
 * second by the lower bits, where the budget ran out. */
void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  if (worker >= threads) {
    return;
  }
  int start = finer != 0 ? int(imageLoad(limit, ivec2(0, 0)).x) : 0;
  int shift = finer != 0 ? 0 : FINE_BITS;
  int gains[TALLY_BINS];
  for (int bin = 0; bin < TALLY_BINS; bin++) {
    gains[bin] = 0;
  }
  for (int row = worker * TALLY_RUN; row < min((worker + 1) * TALLY_RUN, count); row++) {
    uint word = imageLoad(ranks, slot(row)).x;
    int bin = (int(word >> 3u) - start) >> shift;
    if (bin >= 0 && bin < TALLY_BINS) {
      gains[bin] += int(word & 7u);
    }
  }
  for (int bin = 0; bin < TALLY_BINS; bin++) {
    imageStore(sums, slot(bin * threads + worker), uvec4(gains[bin]));
  }
}
