/* An instance is many quads, because GPUs idle on instances of four vertices. The farthest first. */
void main()
{
  int from_back = first + gl_InstanceID * QUADS + int(corner.z);
  ivec2 at = slot(int(as_words(texelFetch(order, slot(max(count - 1 - from_back, 0)), 0)).y));
  vec4 centre = texelFetch(centres, at, 0);
  vec4 shape = texelFetch(shapes, at, 0);
  colour = texelFetch(colours, at, 0);

  /* Three sigmas, where trainers stop, or less for a splat that has faded sooner. */
  float reach = min(sqrt(2.0 * log(max(colour.a / MIN_OPACITY, 1.0))), 3.0);
  sigmas = corner.xy * (from_back < stop ? reach : 0.0);
  vec2 pixels = shape.xy * shape.z * sigmas.x + vec2(-shape.y, shape.x) * shape.w * sigmas.y;
  gl_Position = vec4(centre.xy + 2.0 * pixels / size, centre.z, 1.0);
}
