/* How often each four-bit digit occurs in this thread's run, as sixteen bytes. */
void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  int threads = (count + RUN - 1) / RUN;
  if (worker >= threads) {
    return;
  }
  uvec4 tally = uvec4(0);
  for (int i = worker * RUN; i < min((worker + 1) * RUN, count); i++) {
    uint digit = field(imageLoad(source, slot(i)).x, first_bit, 4);
    tally += uvec4(equal(uvec4(digit / 4u), uvec4(0, 1, 2, 3))) << uvec4(digit % 4u * 8u);
  }
  for (int digit = 0; digit < 16; digit++) {
    uint times = field(tally[digit / 4], digit % 4 * 8, 8);
    imageStore(sums, slot(digit * threads + worker), uvec4(times));
  }
}
