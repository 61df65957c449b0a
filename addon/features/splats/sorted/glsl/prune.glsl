/* Weighed ranks can grow down the tree, so a merged splat is refined only if all above it are. */
bool is_affordable(int row)
{
  return field(imageLoad(affordable, slot(row / 32)).x, row % 32, 1) != 0u;
}

void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  if (worker * 32 >= p.merged) {
    return;
  }
  uint bits = 0u;
  for (uint left = imageLoad(affordable, slot(worker)).x; left != 0u; left &= left - 1u) {
    int row = worker * 32 + findLSB(left);
    int above = int(words_of(row).w);
    /* A parent's row is before its children's, which also ends the walk in a damaged tree. */
    while (above >= 0 && above < row && is_affordable(above)) {
      row = above;
      above = int(words_of(row).w);
    }
    bits |= uint(above < 0) << uint(findLSB(left));
  }
  imageStore(refined, slot(worker), uvec4(bits));
}
