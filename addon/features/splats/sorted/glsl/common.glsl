/* Blender's Python API has no storage buffers before 5.3, so arrays are folded into textures. */
ivec2 folded(int index, int shift)
{
  return ivec2(index & ((1 << shift) - 1), index >> shift);
}

ivec2 slot(int index)
{
  return folded(index, SLOT_SHIFT);
}

/* Textures upload only from floats, so words from the CPU arrive as the bits of floats. */
uvec4 as_words(vec4 texel)
{
  return floatBitsToUint(texel);
}

uvec4 as_words(uvec4 texel)
{
  return texel;
}

uint field(uint word, int first, int count)
{
  return (word >> uint(first)) & ((1u << uint(count)) - 1u);
}

vec3 three_fields(uint word, int first, int count)
{
  return vec3(float(field(word, first, count)),
              float(field(word, first + count, count)),
              float(field(word, first + 2 * count, count)));
}
