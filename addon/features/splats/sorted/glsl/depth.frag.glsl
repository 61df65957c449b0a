void main()
{
  gl_FragDepth = texelFetch(scene_depth, ivec2(gl_FragCoord.xy), 0).x;
}
