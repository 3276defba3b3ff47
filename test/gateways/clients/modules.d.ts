// The client ships no types.
declare module "hbase";
