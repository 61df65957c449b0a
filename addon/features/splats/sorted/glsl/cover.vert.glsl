/* The dense middle of each splat of a coarse cut. The nearest of them hide what lies behind. */
#define COVERING 0.25 /* the opacity from which a splat counts as dense */

void main()
{
  int index = gl_InstanceID * QUADS + int(corner.z);
  int total = int(as_words(texelFetch(grand_total, ivec2(0), 0)).x);
  int row = index < total ? int(as_words(texelFetch(rows, slot(index), 0)).x) : 0;
  uvec4 words = words_of(row);
  Splat splat = splat_at(row, words);
  Outline outline = outline_of(splat, words);
  float opacity = min(splat.opacity * p.opacity, 1.0);
  float reach = sqrt(2.0 * log(max(opacity / COVERING, 1.0)));
  in_disc = corner.xy;
  depth = outline.depth;
  vec4 position = vec4(outline.place.xy + offset_in(outline, corner.xy * reach), outline.place.z, 1.0);
  gl_Position = index < total && outline.shows ? position : vec4(0.0, 0.0, 0.0, 1.0);
}
