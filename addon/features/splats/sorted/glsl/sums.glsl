/* The sum of the entries before one, once scan.glsl has run over the three levels. */
int sum_before(int entry)
{
  return int(imageLoad(sums, slot(entry)).x + imageLoad(sums, slot(levels.x + entry / RUN)).x +
             imageLoad(sums, slot(levels.y + entry / (RUN * RUN))).x);
}
