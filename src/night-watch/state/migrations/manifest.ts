// Reads every manifest format that has been stored as the current one.

import * as v from "valibot";
import { Manifest } from "../manifest.ts";
import { addReasonCodes } from "./add-reason-codes.ts";
import { migrateVersion1 } from "./manifest-version-1.ts";
import { migrateVersion2 } from "./manifest-version-2.ts";

export const StoredManifest: v.GenericSchema<unknown, Manifest> = v.pipe(
  v.unknown(),
  v.transform(migrateVersion1),
  v.transform(addReasonCodes),
  v.transform(migrateVersion2),
  Manifest,
);
