// Prints the tiles that 3d-tiles-renderer shows for each view. Input: JSON on stdin.
import { readFileSync } from "node:fs";
import { PerspectiveCamera } from "three";
import { TilesRenderer } from "3d-tiles-renderer/three";
import { ImplicitTilingPlugin } from "3d-tiles-renderer/core/plugins";

globalThis.window = { location: { href: "http://127.0.0.1/" } };
globalThis.requestAnimationFrame = (callback) => setTimeout(callback, 0);
globalThis.cancelAnimationFrame = clearTimeout;

async function shown({ address, pose, size, halfHeight, threshold }) {
  const tiles = new TilesRenderer(address);
  tiles.registerPlugin(new ImplicitTilingPlugin());
  const degrees = (2 * Math.atan(halfHeight) * 180) / Math.PI;
  const camera = new PerspectiveCamera(degrees, size[0] / size[1], 0.01, 1e8);
  camera.matrix.fromArray(pose).decompose(camera.position, camera.quaternion, camera.scale);
  camera.updateMatrixWorld();
  tiles.setCamera(camera);
  tiles.setResolution(camera, ...size);
  tiles.errorTarget = threshold;
  for (let quiet = 0; quiet < 8; ) {
    tiles.update();
    await new Promise((resolve) => setTimeout(resolve, 1));
    const { queued, downloading, parsing } = tiles.stats;
    quiet = !tiles.root || queued + downloading + parsing ? 0 : quiet + 1;
  }
  return [...tiles.visibleTiles].map((tile) => tile.content.uri);
}

const answers = [];
for (const question of JSON.parse(readFileSync(0))) answers.push(await shown(question));
console.log(JSON.stringify(answers));
process.exit(0);
