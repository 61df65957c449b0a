/* How many splats refining each rank would add. */
void main()
{
  int first = int(gl_GlobalInvocationID.x) * 32;
  for (int row = first; row < min(first + 32, p.merged); row++) {
    vec4 place = place_of(row);
    float rank = rank_of(row);
    if (rank >= p.least_rank) {
      imageAtomicAdd(sums, slot(bin_of(rank)), field(floatBitsToUint(place.w), 2 * LENGTH_BITS, 3));
    }
  }
}
