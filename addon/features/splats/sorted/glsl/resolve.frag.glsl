/* One side's share of a pixel. The scene has several samples in it, and the splats were drawn
 * against the nearest or the farthest of their depths. A sample belongs to the closer of the two. */
void main()
{
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  float nearest = 1.0, farthest = 0.0;
  for (int k = 0; k < samples * samples; k++) {
    float depth = texelFetch(scene_depth, pixel * samples + ivec2(k % samples, k / samples), 0).x;
    nearest = min(nearest, depth);
    farthest = max(farthest, depth);
  }
  vec4 splats = texelFetch(picture, pixel, 0);
  vec4 total = vec4(0.0);
  for (int k = 0; k < samples * samples; k++) {
    ivec2 at = pixel * samples + ivec2(k % samples, k / samples);
    float depth = texelFetch(scene_depth, at, 0).x;
    if ((depth - nearest > farthest - depth) == (far_side != 0)) {
      total += splats + (1.0 - splats.a) * clamp(texelFetch(scene_colour, at, 0), 0.0, 1.0);
    }
  }
  out_colour = total / float(samples * samples);
}
