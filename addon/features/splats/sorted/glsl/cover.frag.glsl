void main()
{
  if (dot(in_disc, in_disc) > 1.0) {
    discard;
    return;
  }
  out_depth = vec4(depth);
}
