/* One splat object in one view. params.py reads its layout from here, and fills it by name. */
struct Params {
  mat4 to_view;
  mat4 window;
  mat4 grade;
  mat4 drag; /* of the selection, while the user moves it */
  mat4 to_crop[MOST_SHAPES];
  vec4 crop_kinds[MOST_SHAPES]; /* stretch, and whether it is a sphere, inverted and a mesh */
  vec4 detail_planes[6];
  vec4 frame_planes[6];
  vec4 from_eye[3];
  vec4 eye; /* in the splats' space; with w = 0, the direction away from an orthographic view */
  vec4 selection_tint;
  vec4 level_colours[LEVEL_COLOURS];
  float stretch;
  float nearest;
  float focal;
  float outside;
  float least_rank;
  float opacity;
  float min_opacity;
  float max_size;
  float scale;
  float width;
  float height;
  float point_sigma; /* in pixels, or 0 for true ellipses */
  int rows;
  int merged;
  int row_shift;
  int thinning_rate;
  int crops;
  int crop_encloses;
  int dragging;
  int sh_degree;
  int by_level;
  int antialiased;
};
