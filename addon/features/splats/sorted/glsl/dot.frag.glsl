/* Takes that vertex out of the scene's depth again, so that it hides no splat. */
void main()
{
  float depth = texelFetch(scene_depth, ivec2(gl_FragCoord.xy), 0).x;
  if (depth < depths.x || depth > depths.y) {
    discard;
    return;
  }
  gl_FragDepth = 1.0;
}
