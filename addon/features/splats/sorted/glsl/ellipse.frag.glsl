void main()
{
  float alpha = min(colour.a * exp(-0.5 * dot(sigmas, sigmas)), 0.99);
  out_colour = vec4(colour.rgb, 1.0) * (alpha < MIN_OPACITY ? 0.0 : alpha);
}
