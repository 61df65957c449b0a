/* One splat object in one view. params.py reads its layout from here, and fills it by name. */
struct Params {
  mat4 to_view;
  mat4 window;
  mat4 to_crop;
  vec4 detail_planes[6];
  vec4 frame_planes[6];
  vec4 from_eye[3];
  vec4 eye; /* in the splats' space; with w = 0, the direction away from an orthographic view */
  vec4 gain;
  vec4 level_colours[LEVEL_COLOURS];
  float stretch;
  float nearest;
  float focal;
  float outside;
  float least_rank;
  float crop_stretch;
  float min_opacity;
  float max_size;
  float scale;
  float width;
  float height;
  float point_sigma; /* in pixels, or 0 for true ellipses */
  int rows;
  int merged;
  int row_shift;
  int budget;
  int thinning_rate;
  int crop_shape; /* 0 none, 1 box, 2 sphere */
  int crop_inverted;
  int sh_degree;
  int by_level;
  int antialiased;
};
