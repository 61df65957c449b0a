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

/* Blender 4.5's Vulkan makes push constants macros, so nothing may share a name with one. */
uint field(uint word, int lowest, int bits)
{
  return (word >> uint(lowest)) & ((1u << uint(bits)) - 1u);
}

vec3 three_fields(uint word, int lowest, int bits)
{
  return vec3(float(field(word, lowest, bits)),
              float(field(word, lowest + bits, bits)),
              float(field(word, lowest + 2 * bits, bits)));
}
