/* Each thread moves its run in order, to places after those of earlier runs: a stable pass. */
void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  int threads = (count + RUN - 1) / RUN;
  if (worker >= threads) {
    return;
  }
  int next[16];
  for (int digit = 0; digit < 16; digit++) {
    next[digit] = sum_before(digit * threads + worker);
  }
  for (int i = worker * RUN; i < min((worker + 1) * RUN, count); i++) {
    uvec4 pair = imageLoad(source, slot(i));
    uint digit = field(pair.x, first_bit, 4);
    imageStore(target, slot(next[digit]), pair);
    next[digit]++;
  }
}
