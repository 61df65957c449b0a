// Compresses plain.glb and input.json with other people's tools, and decodes the results with them.
// node compress_tiles.mjs FOLDER, from a folder whose node_modules has the packages named below.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(path.resolve("here.js"));
const module = (name) => import(pathToFileURL(path.resolve("node_modules", name)));
const { NodeIO } = require("@gltf-transform/core");
const { ALL_EXTENSIONS } = require("@gltf-transform/extensions");
const { dequantize, draco, meshopt } = require("@gltf-transform/functions");
const draco3d = require("draco3d");
const { MeshoptDecoder, MeshoptEncoder } = await module("meshoptimizer/index.js");
const { pack } = await module("gltfpack/library.js");
const { encodeToKTX2 } = await module("ktx2-encoder/dist/node/index.js");

const at = (name) => path.join(process.argv[2], name);
const [encoder, decoder] = [await draco3d.createEncoderModule(), await draco3d.createDecoderModule()];
await Promise.all([MeshoptDecoder.ready, MeshoptEncoder.ready]);
const io = new NodeIO().registerExtensions(ALL_EXTENSIONS).registerDependencies({
  "draco3d.encoder": encoder,
  "draco3d.decoder": decoder,
  "meshopt.encoder": MeshoptEncoder,
  "meshopt.decoder": MeshoptDecoder,
});

for (const [name, step] of [
  ["draco", draco()],
  ["meshopt", meshopt({ encoder: MeshoptEncoder })],
]) {
  await io.write(at(`${name}.glb`), await (await io.read(at("plain.glb"))).transform(step));
}
const files = { read: fs.readFileSync, write: fs.writeFileSync };
await pack(["-i", at("plain.glb"), "-o", at("instanced.glb"), "-cc", "-mi"], files);
for (const name of ["draco", "meshopt", "instanced"]) {
  const document = await io.read(at(`${name}.glb`));
  for (const used of document.getRoot().listExtensionsUsed()) {
    if (used.extensionName.endsWith("_compression")) used.dispose();
  }
  await io.write(at(`${name}-decoded.glb`), await document.transform(dequantize()));
}

const input = JSON.parse(fs.readFileSync(at("input.json")));
const [cloud, builder] = [new encoder.PointCloud(), new encoder.PointCloudBuilder()];
const count = input.positions.length / 3;
builder.AddFloatAttribute(cloud, encoder.POSITION, count, 3, new Float32Array(input.positions));
builder.AddUInt8Attribute(cloud, encoder.COLOR, count, 3, new Uint8Array(input.colours));
const [writer, written] = [new encoder.Encoder(), new encoder.DracoInt8Array()];
writer.SetAttributeQuantization(encoder.POSITION, 14);
const length = writer.EncodePointCloudToDracoBuffer(cloud, false, written);
fs.writeFileSync(at("points.drc"), Int8Array.from({ length }, (_, i) => written.GetValue(i)));

const folder = path.join(process.env.NODE_MODULES, "three/examples/jsm/libs/basis");
const source = fs.readFileSync(path.join(folder, "basis_transcoder.js"));
const start = new Function("require", "__dirname", `${source}; return BASIS`)(require, folder);
const basis = await start();
basis.initializeBasis();
const RGBA32 = 13;
for (const name of ["etc1s", "uastc"]) {
  const image = { width: input.width, height: input.height, data: new Uint8Array(input.pixels) };
  const options = { isUASTC: name === "uastc", generateMipmap: true, imageDecoder: async () => image };
  const data = await encodeToKTX2(image.data, { ...options, needSupercompression: true });
  const [file, pixels] = [new basis.KTX2File(data), new Uint8Array(image.data.length)];
  if (!file.startTranscoding() || !file.transcodeImage(pixels, 0, 0, 0, RGBA32, 0, -1, -1)) throw name;
  fs.writeFileSync(at(`${name}.ktx2`), data);
  fs.writeFileSync(at(`${name}.rgba`), pixels);
}
